"""`mapnav eval paper`: the table and figures of the map-conditioned navigation paper."""
