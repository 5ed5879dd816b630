"""The Review tab joins the viewer with the models' answers and the reader's work."""
