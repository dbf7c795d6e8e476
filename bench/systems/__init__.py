"""Model families behind one narrow protocol, a folder for each."""
