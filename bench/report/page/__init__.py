"""index.html: the whole report in one file that needs no network."""
