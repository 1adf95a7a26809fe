"""The files of campaigns and studies."""
