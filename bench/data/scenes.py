"""Drawing generated scenes: sky, clouds, buildings and trees, with small drones, and birds to mistake for them."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFilter

MEDIAN_DRONE_WIDTH = 14
PixelBox = tuple[int, int, int, int]  # left, top, width, height


def _colour(values: ArrayLike) -> tuple[int, ...]:
    return tuple(int(value) for value in np.clip(values, 0, 255))


def backdrop(random: Generator, width: int, height: int) -> Image.Image:
    zenith = np.array([95, 140, 205]) + random.uniform(-25, 35) + random.uniform(-15, 15, 3)
    haze = np.array([205, 210, 215]) + random.uniform(-18, 18, 3)
    sky = zenith + (haze - zenith) * np.linspace(0, 1, height)[:, None, None]
    noise = sum(
        np.asarray(Image.fromarray(random.standard_normal((n, n), np.float32)).resize((width, height), 3)) * 4 / n
        for n in (4, 8, 16, 32)
    )
    cloud = np.clip(0.6 * noise + random.uniform(-0.4, 0.4), 0, 1)[..., None]
    image = Image.fromarray((sky + (random.uniform(195, 250) - sky) * cloud).clip(0, 255).astype(np.uint8))

    draw, horizon = ImageDraw.Draw(image), height * random.uniform(0.82, 0.95)
    draw.rectangle((0, horizon, width, height), _colour(random.uniform([70, 90, 55], [110, 130, 85])))
    for _ in range(random.integers(1, 5)):
        left, across, tall = random.uniform([0, 18, 0.1 * height], [width, 50, 0.35 * height])
        wall = random.uniform(110, 190) + random.uniform(-15, 15, 3)
        draw.rectangle((left, horizon - tall, left + across, horizon), _colour(wall))
        for x in np.arange(left + 3, left + across - 4, 7):
            for y in np.arange(horizon - tall + 3, horizon - 5, 8):
                draw.rectangle((x, y, x + 2, y + 3), _colour(wall * random.uniform(0.45, 0.8)))
    for _ in range(random.integers(2, 7)):
        x, tall = random.uniform([0, 0.08 * height], [width, 0.25 * height])
        draw.line((x, horizon + 2, x, horizon - tall), (70, 55, 40), 2)
        for dx, dy, radius in random.uniform([-0.3, -0.3, 0.1], [0.3, 0.3, 0.25], (14, 3)) * tall:
            corners = (x + dx - radius, horizon - tall + dy - radius, x + dx + radius, horizon - tall + dy + radius)
            draw.ellipse(corners, _colour(random.uniform([35, 75, 30], [75, 125, 65])))
    return image


def _drone(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    """A quadcopter from the side, 100 wide about (100, 100)."""
    draw.rounded_rectangle((82, 90, 118, 110), 6, 255)
    for side in (-1, 1):
        draw.line((100, 100, 100 + 33 * side, 94, 100 + 33 * side, 82), 255, 8)
        draw.ellipse((83 + 33 * side, 77, 117 + 33 * side, 86), int(random.integers(180, 255)))
        draw.line((100 + 12 * side, 108, 100 + 22 * side, 130), 255, 7)
    draw.ellipse((93, 108, 107, 122), 255)


def _bird(draw: ImageDraw.ImageDraw, random: Generator) -> None:
    flap = random.uniform(-28, 22)
    draw.ellipse((92, 94, 108, 108), 255)
    for side in (-1, 1):
        draw.polygon([(100, 97), (100 + 24 * side, 88 + flap / 2), (100 + 50 * side, 100 + flap), (100, 106)], 255)


def frame(random: Generator, background: Image.Image) -> tuple[Image.Image, list[PixelBox]]:
    """One view of a scene, and the boxes of its drones. About one frame in eight has none."""
    image, drones = background.copy(), random.choice(4, p=[0.12, 0.48, 0.28, 0.12])
    placed: list[PixelBox] = []
    boxes = []
    for index in range(drones + random.integers(3)):
        shape = Image.new("L", (200, 200))
        (_drone if index < drones else _bird)(ImageDraw.Draw(shape), random)
        shape = shape.rotate(random.uniform(-18, 18), Image.Resampling.BILINEAR)
        shape = shape.crop(shape.getbbox())
        width = round(np.clip(MEDIAN_DRONE_WIDTH * random.lognormal(0, 0.3), 8, 36))
        height = max(2, round(width * shape.height / shape.width))
        left, top = (int(n) for n in random.integers([image.width - width, int(0.8 * image.height) - height]))
        if any(left < x + w and x < left + width and top < y + h and y < top + height for x, y, w, h in placed):
            continue
        paint = _colour(random.uniform(10, 70) + random.uniform(-10, 10, 3))
        image.paste(paint, (left, top, left + width, top + height), shape.resize((width, height), Image.Resampling.BOX))
        placed.append((left, top, width, height))
        if index < drones:
            boxes.append(placed[-1])
    pixels = np.asarray(image.filter(ImageFilter.GaussianBlur(random.uniform(0, 0.6))), dtype=np.float32)
    pixels = pixels * random.uniform(0.85, 1.1) + 2 * random.standard_normal(pixels.shape, np.float32)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), boxes
