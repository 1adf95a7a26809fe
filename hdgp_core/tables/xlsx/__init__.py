"""Editing a workbook in place. Saving it with openpyxl would drop its values and most charts."""
