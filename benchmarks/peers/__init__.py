"""Other ways to do the same work. One that is not installed raises `MissingPeer`."""
