"""A generated listing whose kinds share no words: each act plays once, and only its genre moves the series.

The lists of names are model-written.
"""

import numpy as np
import pandas as pd

ABOUT = "daily takings of a kiosk beside a concert hall"
_ACTS = {
    0.45: """Metallica, Slayer, Megadeth, Anthrax, Iron Maiden, Judas Priest, Pantera, Sepultura, Testament, Exodus,
    Kreator, Gojira, Mastodon, Opeth, Meshuggah, Slipknot, Korn, Lamb of God, Machine Head, Trivium, Amon Amarth,
    Arch Enemy, In Flames, Behemoth, Cannibal Corpse, Obituary, Napalm Death, Carcass, Sabaton, Nightwish, Helloween,
    Blind Guardian, Saxon, Motorhead, Manowar, Overkill, Dimmu Borgir, Cradle of Filth, Children of Bodom, Rammstein,
    Killswitch Engage, Parkway Drive, Hatebreed, Soulfly, Fear Factory, Morbid Angel, Deicide, Powerwolf, DragonForce,
    Avenged Sevenfold, Black Sabbath, Mercyful Fate, Candlemass, Enslaved, Dark Tranquillity, Soilwork, Jinjer,
    Whitechapel, Dying Fetus, Stratovarius""",
    0.0: """Yo-Yo Ma, Lang Lang, Martha Argerich, Hilary Hahn, Itzhak Perlman, Yuja Wang, Joshua Bell, Evgeny Kissin,
    Anne-Sophie Mutter, Daniil Trifonov, Mitsuko Uchida, Andras Schiff, Janine Jansen, Renee Fleming, Jonas Kaufmann,
    Cecilia Bartoli, Sol Gabetta, Igor Levit, Grigory Sokolov, Maxim Vengerov, Herbie Hancock, Wynton Marsalis,
    Brad Mehldau, Diana Krall, Pat Metheny, Keith Jarrett, Esperanza Spalding, Kamasi Washington, Gregory Porter,
    Ron Carter, Bill Frisell, Hiromi, Jan Garbarek, Kurt Elling, Christian McBride, Joan Baez, Suzanne Vega,
    Laura Marling, Gillian Welch, Iron & Wine, Kate Rusby, Judy Collins, Richard Thompson, Rhiannon Giddens,
    Jerry Seinfeld, Trevor Noah, Ricky Gervais, Ali Wong, John Mulaney, Sarah Silverman, Eddie Izzard, Jim Gaffigan,
    Hannah Gadsby, Bill Burr, Wanda Sykes, Dara O Briain, Mike Birbiglia, Tig Notaro, Hasan Minhaj, Jimmy Carr""",
    -0.2: """Garth Brooks, Dolly Parton, Willie Nelson, George Strait, Reba McEntire, Alan Jackson, Tim McGraw,
    Faith Hill, Kenny Chesney, Brad Paisley, Keith Urban, Carrie Underwood, Blake Shelton, Miranda Lambert, Luke Bryan,
    Jason Aldean, Chris Stapleton, Kacey Musgraves, Eric Church, Dierks Bentley, Shania Twain, Vince Gill, Clint Black,
    Randy Travis, Dwight Yoakam, Trisha Yearwood, Martina McBride, Rascal Flatts, Morgan Wallen, Thomas Rhett,
    Maren Morris, Lainey Wilson, Cody Johnson, Travis Tritt, Wynonna Judd, Trace Adkins, Josh Turner, Kane Brown,
    Jon Pardi, Carly Pearce""",
}


def tables(seed, days=900):
    """The series, and its listing."""
    rng = np.random.default_rng(seed)
    acts = [(name.strip(), size) for size, names in _ACTS.items() for name in " ".join(names.split()).split(",")]
    dates, rows = pd.date_range("2021-03-01", periods=days), rng.choice(days, len(acts), replace=False)
    week = np.array([0.9, 0.85, 0.9, 1.0, 1.2, 1.3, 0.85])[dates.dayofweek]
    takings = 800 * week * np.exp(rng.normal(0, 0.006, days).cumsum() + rng.normal(0, 0.06, days))
    takings[rows] *= 1 + np.array([size for _, size in acts]) * rng.lognormal(0, 0.2, len(acts))
    listing = pd.DataFrame({"date": dates[rows], "note": [name for name, _ in acts]}).sort_values("date")
    return pd.DataFrame({"date": dates, "takings": takings.round()}), listing
