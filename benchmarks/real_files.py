"""The public files that the accuracy benchmarks read. docs/credits.md says where each comes from."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class RealFile:
    name: str
    horizon: int
    reading: dict = field(default_factory=dict)


REAL_FILES = [
    RealFile("australia_tourism.csv", 8, {"id": "Region,Purpose"}),
    RealFile("bdg2_hourly_sample.csv", 48, {"target": "all"}),
    RealFile("bicimad_users.csv", 14),
    RealFile("bike_sharing_dataset_clean.csv", 24, {"target": "users"}),
    RealFile("consumos-combustibles-mensual.csv", 12, {"target": "Gasolinas,Gasoleos,GLPs"}),
    RealFile("electricity-short-with-ex-vars.csv", 24),
    RealFile("example_retail_sales.csv", 12),
    RealFile("example_wp_log_peyton_manning.csv", 30),
    RealFile("expenditures_australia.csv", 12),
    RealFile("m5_sales_exog_small.csv", 28),
    RealFile("public-transport-madrid.csv", 14, {"target": "metro,road"}),
    RealFile("uk_daily_flights.csv", 14),
    RealFile("visitas_por_dia_web_cienciadedatos.csv", 14),
]
