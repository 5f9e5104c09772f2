"""Redraw the pictures in this folder by running the examples: python docs/images/draw.py"""

import contextlib
import runpy
from pathlib import Path

import matplotlib
from PIL import Image

FOLDER = Path(__file__).resolve().parent

with contextlib.chdir(FOLDER):
    for example in sorted((FOLDER.parents[1] / "examples").glob("*.py")):
        with matplotlib.rc_context():
            runpy.run_path(str(example))
        picture = FOLDER / f"{example.stem}.png"
        if picture.exists():  # A palette makes the file a third of the size.
            Image.open(picture).convert("RGB").quantize(dither=Image.Dither.NONE).save(picture, optimize=True)
