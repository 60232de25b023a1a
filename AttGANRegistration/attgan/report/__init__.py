"""An inspection as tables, CSV and one HTML page. Needs only numpy, scipy and pillow."""
