from shiftlearn.cli import run

run()
