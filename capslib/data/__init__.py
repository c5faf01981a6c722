"""Chest X-rays: public sets, your own images, and synthetic phantoms."""
