"""What a camera costs, beside decoding alone and a plain detector."""
