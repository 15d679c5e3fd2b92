"""Flying a multirotor: to a place, or through the gates of a track."""
