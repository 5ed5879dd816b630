"""This reads Heidelberg's three exports: XML with pictures, `.vol` and `.e2e`."""
