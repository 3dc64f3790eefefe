"""Users' tables in; text, JSON, CSV and plots out."""
