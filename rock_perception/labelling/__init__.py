"""Rock masks from colour images and rough hints, by alpha matting."""
