"""Reaching a place through clutter, by one depth camera and a policy that walks."""
