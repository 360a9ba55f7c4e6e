"""The CUDA paths against the CPU's. Skipped without a GPU."""

import copy
import json
import warnings

import pytest
import torch
from support import bench, network, random_targets, write
from unsettled import IMAGES, unsettled

from bench.data.cache import ImageCache
from bench.infer.predictor import Predictor
from bench.own.layout import laid_out
from bench.replay import WARMUP_CALLS, Replay
from bench.suite.rows import named_recipe
from bench.suite.runtimes import NAMED, PLAIN
from bench.suite.settings import Protocol
from bench.train.augment import augment
from bench.train.batches import Batches
from bench.train.step import columns, gradient_step
from uavdet.boxes import Targets

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
MODELS = [("rtdetr-r18", {}), ("efpnet", {}), ("rtdetr-nano", {"attention": "hilo"}), ("efpnet-nano", {})]
MODELS += [(name, {}) for name in ("csce-detr-nano", "uav-detr", "rtdetr-efficientvit", "yolo11n", "yolov7", "spotter")]


def on_gpu(targets):
    return Targets(*(column.cuda() for column in targets))


@pytest.mark.parametrize(("base", "slots"), MODELS)
def test_loss_and_gradients_equal_the_cpus_in_fp64(base, slots):
    cpu, images, targets = (
        network(base, **slots).double(),
        torch.rand(3, 3, 192, 256).double(),
        random_targets([2, 0, 1]),
    )
    cpu.denoising, targets = 0, targets._replace(boxes=targets.boxes.double())  # the devices draw different noise
    with torch.no_grad():  # at first, sampling points lie on pixel centres, where the gradient has a jump
        for parameter in cpu.parameters():
            parameter.add_(0.01 * torch.randn_like(parameter))
    gpu = copy.deepcopy(cpu).cuda()
    losses = [sum(cpu.loss(images, targets).values()), sum(gpu.loss(images.cuda(), on_gpu(targets)).values())]
    torch.testing.assert_close(*losses, check_device=False)
    for loss in losses:
        loss.backward()
    gradients = [[parameter.grad for parameter in model.parameters()] for model in (cpu, gpu)]
    torch.testing.assert_close(*gradients, check_device=False, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(("base", "slots"), MODELS)
@pytest.mark.parametrize("counts", [[3, 0, 1], [0, 0, 0]])
def test_a_bf16_step_is_finite_and_waits_for_the_device_only_to_match(base, slots, counts):
    model = network(base, **slots).to("cuda", memory_format=torch.channels_last)
    images, targets = torch.rand(3, 3, 192, 256, device="cuda"), on_gpu(random_targets(counts))
    with warnings.catch_warnings(record=True, action="always") as caught:
        torch.cuda.set_sync_debug_mode("warn")
        try:
            with torch.autocast("cuda", torch.bfloat16):
                loss = sum(model.loss(images, targets).values())
            loss.backward()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    waits = [f"{w.filename}:{w.lineno}" for w in caught if "called a synchronizing" in str(w.message)]
    assert len(waits) == (0 if base.startswith("yolo") else 1), waits
    assert loss.dtype == torch.float32 and loss.isfinite()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("name", ["faster-rcnn", "ssd", "deformable-detr", "dino"])
def test_mmdetections_own_train_without_compiled_operators_and_predict_as_on_the_cpu(name, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    cpu, images = network(name).eval(), torch.rand(2, 3, 224, 256)
    gpu = copy.deepcopy(cpu).to("cuda", memory_format=torch.channels_last)
    with torch.no_grad():
        scores = [model.detect(batch, 0.001, 5).scores.cpu() for model, batch in ((cpu, images), (gpu, images.cuda()))]
    torch.testing.assert_close(*scores, rtol=1e-2, atol=0)
    with torch.autocast("cuda", torch.bfloat16):
        loss = sum(gpu.train().loss(images.cuda(), on_gpu(random_targets([2, 0]))).values())
    loss.backward()
    assert loss.dtype == torch.float32 and all(parameter.grad.isfinite().all() for parameter in gpu.parameters())


@pytest.mark.parametrize("name", ["crops", "efpnet-paper"])
def test_augmentation_equals_the_cpus(name, scenes, tmp_path):
    recipe = named_recipe(name)
    cache = ImageCache(tmp_path, scenes.splits["train"], None if recipe.tiled else recipe.input_size)
    cache.build()
    batch = Batches(cache, recipe, seed=0)[0]
    moved = batch._make([*(column.cuda() for column in batch[:4]), batch.targets])
    # Hue jumps where it wraps round, so the odd pixel may differ.
    assert ((augment(moved, recipe).cpu() - augment(batch, recipe)).abs() > 1e-3).float().mean() < 1e-3


@pytest.mark.parametrize(("base", "slots"), [*MODELS, ("yolov8m", {})])
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_replayed_step_gives_the_eager_steps_loss_and_gradient(base, slots, precision, scenes, tmp_path):
    recipe = named_recipe("efpnet-paper").model_copy(
        update={"input_size": 256, "batch_size": 2, "precision": precision}
    )
    cache = ImageCache(tmp_path, scenes.splits["train"], recipe.input_size)
    cache.build()
    batches, eager = Batches(cache, recipe, seed=0), network(base, len(scenes.classes), **slots)
    eager, replayed = (laid_out(model, torch.device("cuda")) for model in (eager, copy.deepcopy(eager)))
    steps = {eager: gradient_step(eager, recipe), replayed: Replay(gradient_step(replayed, recipe))}
    optimiser = torch.optim.AdamW(eager.parameters(), 1e-4)
    for index in range(WARMUP_CALLS + 4):
        replayed.load_state_dict(eager.state_dict())  # atomic additions would let the two drift apart
        losses, gradients = [], []
        for model, step in steps.items():
            torch.manual_seed(index)
            losses.append(step(*(column.cuda() for column in columns(batches[index]))).item())
            gradients.append(torch.cat([each.grad.flatten() for each in model.parameters() if each.grad is not None]))
        assert losses[1] == pytest.approx(losses[0], rel=1e-3)
        assert (gradients[1] - gradients[0]).norm() <= 0.05 * gradients[0].norm()
        optimiser.step()


@pytest.mark.parametrize(
    "name", ["efpnet", "csce-detr-nano", "uav-detr", "yolo11n", "yolov7", "spotter", "faster-rcnn"]
)
@pytest.mark.parametrize(
    ("runtime", "against"),
    [("fused-fp32", str(PLAIN)), *((f"cuda-graphs-{each}", f"fused-{each}") for each in ("fp32", "bf16", "fp16"))],
)
def test_a_runtime_gives_the_same_scores(name, runtime, against):
    model, protocol, device = unsettled(network(name)), Protocol(input_size=128), torch.device("cuda")
    predictors = [Predictor(model, protocol, device, NAMED[each]) for each in (runtime, against)]
    for tile in (255 * IMAGES).byte().permute(0, 2, 3, 1).split(1):
        scores = [predictor.detect([tile], [(128, 128)])[0].scores[:10] for predictor in predictors]
        torch.testing.assert_close(*scores, rtol=0, atol=2e-3)


@pytest.mark.parametrize("execution", ["tuned", "graphs"])
def test_a_suite_learns_on_the_gpu_and_its_weights_predict_the_same_on_the_cpu(execution, tmp_path):
    from bench.data.read import read_dataset
    from bench.measure.accuracy import Scoring
    from bench.networks import build_detector
    from bench.suite.models import Model

    suite = """
    data: {generate: {train: 200, val: 16, test: 64}}
    recipe: {base: crops, input_size: 64, tile_overlap: 16, epochs: 2, steps_per_epoch: 150}
    models: [efpnet-nano]
    runtimes: [fused, cuda-graphs-fp16]
    """
    options = ("--seeds", 1, "--set", f"execution={execution}", "--json")
    done = bench("run", "--suite", write(tmp_path / "s.yaml", suite), *options, cwd=tmp_path)
    (row,) = json.loads(done.stdout)["tables"]["comparison"]
    record = json.loads(next(tmp_path.glob("results/train/*")).read_text())
    assert row["ap50"] > 30 and record["hardware"]["device"] == "cuda" and not record["bit_exact"]
    assert record["replayed"] == (execution == "graphs")
    assert row["ap50_cuda_graphs_fp16"] == pytest.approx(row["ap50"], abs=1)

    model = build_detector(
        Model(config=record["settings"]["model"]), next(tmp_path.glob("work_dirs/runs/*/weights.pt"))
    ).network
    test = read_dataset(next(tmp_path.glob("work_dirs/generated/*/scenes"))).splits["test"]
    found = Predictor(model, Protocol(input_size=64, tiled=True, tile_overlap=16), torch.device("cpu")).predict(test)
    assert Scoring(test, 1, found, 300).ap50 == pytest.approx(row["ap50"], abs=0.3)
