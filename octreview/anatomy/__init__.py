"""This package turns outlines into thickness, ETDRS zones and the sizes of lesions. It reads no file."""
