"""Checks each annotation of a COCO export against its decoded mask, and prints how many each category has."""

import json
import sys
from pathlib import Path

from pycocotools import mask
from pycocotools.coco import COCO

folder = Path(sys.argv[1])
coco = COCO(folder / "annotations.json")
for annotation in coco.anns.values():
    image, encoded = coco.imgs[annotation["image_id"]], coco.annToRLE(annotation)
    assert (folder / "images" / image["file_name"]).is_file()
    assert coco.annToMask(annotation).shape == (image["height"], image["width"])
    assert (mask.area(encoded), list(mask.toBbox(encoded))) == (annotation["area"], annotation["bbox"])
print(json.dumps({category["name"]: len(coco.getAnnIds(catIds=[key])) for key, category in coco.cats.items()}))
