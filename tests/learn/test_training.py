import numpy as np
import pytest
import torch
import yaml
from flight_rig import poles
from map_rig import CONFIG, local_map, pillar
from safetensors.torch import load_file
from scipy import ndimage

from uav_planner.cli.main import main
from uav_planner.core.paths import MODELS_DIR
from uav_planner.learn import optimise as loop
from uav_planner.learn.denoiser import DdimSampler, Denoiser, Problem
from uav_planner.learn.expert import expert_splines, seed_expert
from uav_planner.learn.q_learning import QFunction, QLoss
from uav_planner.learn.rollouts import roll_out
from uav_planner.planning.features import FEATURES, REWARD_TERMS
from uav_planner.planning.field import blind_spots, clearances_m, planning_field
from uav_planner.planning.generators import COMFORTS_M
from uav_planner.planning.models import Network
from uav_planner.planning.window import LATTICE_CORNER_M, LATTICE_STEP_M, SHAPES, Window
from uav_planner.sim.scenario import build_scenario

SHAPE = SHAPES["subpath"]
WINDOW = Window(np.array([0, 0, 1.5]), np.array([1.0, 0, 0]), np.array([4.4, 1, 2.0]), None)


@pytest.fixture(scope="module")
def field():
    grid = local_map(pillar(2.2, 0.5, 0.3))
    return planning_field(grid, CONFIG, blind_spots(grid, CONFIG, WINDOW.start_m))


def test_the_expert_finds_both_ways_round_and_repeats_with_its_seed(field):
    def solve():
        seed_expert(1)
        return expert_splines(field, WINDOW, SHAPE, 0.3, CONFIG.limits.climb_slope)[0]

    splines_m = solve()
    assert clearances_m(field, SHAPE.basis.value @ splines_m).min() >= field.fit_m
    assert set(np.sign(WINDOW.to_offsets(splines_m, SHAPE.basis)[:, 4, 1])) == {-1, 1}
    assert np.array_equal(solve(), splines_m)


def test_the_denoiser_reads_the_clearance_along_its_own_path(field):
    model = Denoiser(SHAPE)
    inputs = WINDOW.network_inputs(field, SHAPE)
    problem = Problem(*(torch.from_numpy(value)[None] for value in inputs.values()))
    offsets = torch.randn(1, 5, 8, 3, generator=torch.Generator().manual_seed(0))
    read_m = model._probes(problem, offsets).reshape(5, 16, 5, 3)[:, :, 2, 1].numpy()

    local_m = torch.stack(model.lattice_points(problem, offsets, model.probe_basis))[:, 0].numpy()
    indices = (local_m - np.reshape(LATTICE_CORNER_M, (3, 1, 1))) / LATTICE_STEP_M
    assert read_m == pytest.approx(ndimage.map_coordinates(inputs["lattice"], indices, order=1), abs=1e-5)
    path_m = model.probe_basis.numpy() @ WINDOW.from_offsets((offsets[0] * model.scale).numpy(), SHAPE.basis)
    assert read_m == pytest.approx(np.minimum(clearances_m(field, path_m) - field.fit_m, 0.65), abs=0.1)


@pytest.mark.parametrize("name", SHAPES)
def test_a_shipped_graph_computes_what_its_weights_do(field, name):
    shape, model = SHAPES[name], Denoiser(SHAPES[name])
    model.load_state_dict(load_file(MODELS_DIR / f"{name}.safetensors"))
    noise = np.random.default_rng(0).standard_normal((12, shape.control_points - 2, 3), np.float32)
    inputs = WINDOW.network_inputs(field, shape) | {"comfort": COMFORTS_M.astype(np.float32), "noise": noise}
    with torch.no_grad():
        expected, _ = DdimSampler(model).eval()(*map(torch.from_numpy, inputs.values()))
    assert Network(CONFIG, name).run(inputs)[0] == pytest.approx(expected.numpy(), abs=1e-3)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 10)

    def train(checkpoint, interrupt_at=2.0):
        torch.manual_seed(0)
        model = torch.nn.Linear(3, 1)

        def loss(progress):
            if progress >= interrupt_at:
                raise KeyboardInterrupt
            return (model(torch.randn(8, 3)) - 1).square().mean()

        loop.optimise(model, loss, steps=40, learning_rate=0.1, seed=0, checkpoint=tmp_path / checkpoint)
        return model.weight

    with pytest.raises(KeyboardInterrupt):
        train("broken.pt", interrupt_at=0.6)
    assert torch.equal(train("broken.pt"), train("whole.pt"))


def test_a_rollouts_rewards_add_up_to_its_flight():
    scenario = build_scenario(poles((5, 0)), CONFIG, start_m=(0, 0, 1.5), goals_m=[(11, 0, 1.5)])
    flight, decisions = roll_out(scenario)
    total = dict(zip(REWARD_TERMS, decisions["reward"].sum(axis=0), strict=True))
    assert (total["goal"], total["progress"]) == pytest.approx((1, 11), abs=0.3)
    assert -total["energy"] == pytest.approx(flight.summary["time_to_arrival_s"], rel=0.25)
    assert max(total[term] for term in ("remaining", "uncertainty", "smoothness", "clearance")) < 0
    assert decisions["discount"][-1] == 0 < decisions["discount"][:-1].min()


def test_q_learns_a_consequence_that_no_candidates_own_reward_shows(tmp_path):
    """Flights of two decisions, in which a long first path leads to a worse second round."""
    rng, length, battery = (
        np.random.default_rng(0),
        FEATURES.index("length_m"),
        FEATURES.index("battery_remaining"),
    )
    features, chosen = np.zeros((2000, 12, len(FEATURES))), rng.integers(12, size=2000)
    features[::2, :, length] = rng.random((1000, 12))
    features[1::2, :, battery] = 2 - features[np.arange(0, 2000, 2), chosen[::2], length][:, None]
    reward = np.zeros((2000, 8))
    reward[1::2, 0] = features[1::2, 0, battery]
    decisions = {
        "features": features,
        "clear": np.ones((2000, 12)),
        "chosen": chosen,
        "reward": reward,
        "discount": np.tile([0.9, 0], 1000),
    }
    torch.manual_seed(0)
    model = QFunction()
    loss = QLoss(model, decisions, np.ones(8))
    loop.optimise(model, loss, steps=600, learning_rate=5e-3, seed=0, checkpoint=tmp_path / "q.pt")
    values = model(torch.tensor(features[0], dtype=torch.float32), torch.ones(12))[:, 0].detach().numpy()
    assert values.mean() == pytest.approx(0.9 * (2 - features[0, :, length].mean()), abs=0.15)
    assert np.corrcoef(values, features[0, :, length])[0, 1] < -0.9


def test_one_command_trains_models_that_fly_and_a_second_run_keeps_them(tmp_path, capsys):
    models = tmp_path / "models"
    train = [
        "train",
        "--out",
        str(models),
        "--scale",
        "0.004",
        "--jobs",
        "1",
        "--only",
        "subpath",
        "--only",
        "q",
    ]
    assert main(train) == 0
    card = yaml.safe_load((models / "subpath.yaml").read_text())
    assert card["data"]["steps"] == 80
    assert card["scores"]["windows"] > 0
    assert (models / "non-segmented.onnx").read_bytes() == (MODELS_DIR / "non-segmented.onnx").read_bytes()
    assert (models / "adapter-pls.safetensors").exists()
    assert b"uav_planner/learn" not in (models / "subpath.onnx").read_bytes()
    flight = [
        "sim",
        "--world",
        "forest:3",
        "--goal=8,0,1.5",
        "--models",
        str(models),
        "--out",
        str(tmp_path / "sim"),
    ]
    assert main(flight) == 0

    weights = (models / "subpath.safetensors").read_bytes()
    assert main(train[:-2]) == 0
    assert (models / "subpath.safetensors").read_bytes() == weights
    capsys.readouterr()
    assert main([*train, "--seed", "5"]) == 2
    assert "holds a run with another seed" in capsys.readouterr().err


def test_training_never_overwrites_the_shipped_models(capsys):
    assert main(["train", "--out", str(MODELS_DIR)]) == 2
    assert "never overwrites" in capsys.readouterr().err
