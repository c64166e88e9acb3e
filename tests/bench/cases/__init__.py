"""One module per case. They are found by name, so a new one needs no line here."""
