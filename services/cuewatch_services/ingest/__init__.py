"""Decodes each camera once, samples and gates its pictures, and cuts evidence."""
