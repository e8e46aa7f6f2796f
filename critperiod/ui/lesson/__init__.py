"""The guided lesson. Its numbers and conclusions all come from the shipped studies."""
