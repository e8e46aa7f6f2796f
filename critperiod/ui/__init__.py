"""The Streamlit code. Scripts in pages/ are thin layers over it."""
