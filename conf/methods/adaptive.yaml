# The default method. Its values are the defaults in cmsm/config/training.py.
