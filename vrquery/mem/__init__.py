"""Transform, neighbors, MEM and calibration: arrays in, arrays out."""
