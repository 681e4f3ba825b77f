"""A method of your own: each day is the average of the same weekday in the last eight weeks."""

import numpy as np

import agentsf


class WeekdayAverage(agentsf.Method):
    def predict(self, windows):
        forecasts = []
        for window in windows:
            weeks = min(8, len(window.filled) // 7)
            usual_week = window.filled[-7 * weeks :].reshape(weeks, 7).mean(axis=0)
            forecasts.append(agentsf.Forecast(np.resize(usual_week, window.horizon)))
        return forecasts
