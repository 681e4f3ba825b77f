"""The calendar: public holidays, the days around them, working days, and telling the region from the numbers."""
