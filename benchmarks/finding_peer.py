"""Runs SAM 2.1 tiny under PyTorch for `finding.py`: PICTURE SIDE PROMPTS THREADS OUT.

It needs torch, transformers and Pillow, and nothing of this project. PROMPTS is a JSON list.
"""

import json
import sys
import time

import numpy as np
import torch
import transformers
from PIL import Image

_NAME = "facebook/sam2.1-hiera-tiny"


def main(path: str, side: int, prompts: list[list[float]], threads: int, out: str) -> None:
    """Saves the least CPU time from the file to the masks, and the masks that it took."""
    torch.set_num_threads(threads)
    config = transformers.Sam2Config.from_pretrained(_NAME)
    config.prompt_encoder_config.image_size = side
    config.vision_config.backbone_feature_sizes = [[side // step] * 2 for step in (4, 8, 16)]
    model = transformers.Sam2Model.from_pretrained(_NAME, config=config).eval()
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    times = []
    for _ in range(3):
        start = time.process_time()
        picture = Image.open(path).convert("RGB").resize((side, side), Image.Resampling.BILINEAR)
        pixels = (torch.tensor(np.array(picture)) / 255 - mean) / deviation
        with torch.inference_mode():
            embedding = model.get_image_embeddings(pixels.permute(2, 0, 1)[None])
            answers = []
            for prompt in prompts:
                places = torch.tensor([[prompt]]) * side - 0.5
                hint = {"input_boxes": places} if prompt[2:] else {"input_points": places[None]}
                answers.append(model(image_embeddings=embedding, **hint))
        times.append(time.process_time() - start)
    logits = np.stack([answer.pred_masks[0, 0] for answer in answers])
    ious = np.stack([answer.iou_scores[0, 0] for answer in answers])
    np.savez(out, seconds=min(times), logits=logits, predicted_iou=ious)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]), int(sys.argv[4]), sys.argv[5])
