"""`draftbench report --spec`: the figures and tables of a paper, made again from one small file."""
