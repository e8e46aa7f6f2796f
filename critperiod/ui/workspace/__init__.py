"""What a visitor brings to any page: uploads, the columns chosen in them, and named models."""
