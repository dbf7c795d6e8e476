"""Opening an audio file with the library that reads its format."""
