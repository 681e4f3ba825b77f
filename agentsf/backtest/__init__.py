"""Past windows, the record of their forecasts, and the one test of whether something helped."""
