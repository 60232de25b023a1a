"""From a cine's motion and an outline to every frame's outline, volumes and strain. Needs only numpy and scipy."""
