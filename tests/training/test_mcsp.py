import numpy as np
import pytest

from octreview.errors import UserError
from octreview.training.config.recipe import load_recipe
from octreview.training.data.mcsp import make_plan
from octreview.training.data.samplers import cycles_of


def planned(totals, recipe):
    """Patients of up to 40 scans, with enough single scans among them for the blocks to even out."""
    random = np.random.default_rng(0)
    labels = np.arange(len(totals)).repeat(totals)
    starts = random.random(len(labels)) < np.where(np.arange(len(labels)) % 400 < 40, 1, 0.05)
    groups = np.cumsum(starts | (np.diff(labels, prepend=0) > 0))
    return make_plan(np.arange(len(labels)), labels, groups, load_recipe(recipe).schedule), labels, groups


@pytest.fixture(scope="module")
def paper():
    return planned((26_218, 8_119, 6_207, 18_596), "mcsp-moe")


def test_blocks_are_the_papers_and_cut_no_patient(paper):
    plan, labels, groups = paper
    sizes = [sorted(map(len, blocks), reverse=True) for blocks in plan.blocks]
    assert sizes == [[5_244] * 3 + [5_243] * 2, [4_060, 4_059], [6_207], [4_649] * 4]
    blocks = [block for own in plan.blocks for block in own]
    assert sorted(np.concatenate(blocks)) == list(range(len(labels)))
    assert sum(len(set(groups[block])) for block in blocks) == len(set(groups))


def test_updates_and_presentations_are_the_papers(paper):
    plan, labels, _ = paper
    random = np.random.default_rng(17)
    made = [np.stack(list(plan.batches(cycle, random))) for cycle in range(plan.cycles)]
    updates = np.cumsum(list(map(len, made))).tolist()
    assert updates == [1_572, 3_143, 4_715, 6_286, 7_857, 9_428, 11_000, 12_571, 14_143, 15_715]
    assert (plan.total_updates, sum(batches.size for batches in made)) == (15_715, 1_005_760)
    nominal = np.concatenate([stage for cycle in range(plan.cycles) for stage in plan.stages(cycle)])
    assert np.bincount(labels[nominal]).tolist() == [262_180, 202_975, 310_350, 232_450]


def test_each_cycle_starts_one_block_further_on(paper):
    plan, *_ = paper
    assert np.array_equal(plan.stages(1)[0], plan.stages(0)[1])


def test_the_default_rebalances_a_small_folder():
    plan, labels, _ = planned((660, 150, 120, 280), "default")
    for stage in plan.stages(0):
        counts = np.bincount(labels[stage])
        assert counts.max() < 1.6 * counts.min()


@pytest.mark.parametrize("totals", [(30, 30, 30, 30), (3, 2), (2000, 1)])
def test_the_default_reaches_its_updates_on_any_folder(totals):
    plan, *_ = planned(totals, "default")
    assert plan.total_updates >= 300 and plan.batch_size >= 2
    assert len(list(plan.batches(0, np.random.default_rng(0)))) == plan.updates(0)


def test_the_papers_recipe_refuses_a_stage_smaller_than_its_batch():
    with pytest.raises(UserError, match="cannot fill a batch of 64"):
        planned((10, 10), "mcsp-moe")


def presented(paper, recipe):
    plan, labels, _ = paper
    return list(cycles_of(plan, labels, load_recipe(recipe).schedule, 17))


@pytest.mark.parametrize(
    "recipe", ["moe-shuffled-stages", "moe-random-mixing", "moe-full-data", "moe-balanced-sampler"]
)
def test_every_sampler_has_mcsps_updates_and_validation_points(paper, recipe):
    assert [cycle.shape for cycle in presented(paper, recipe)] == [
        cycle.shape for cycle in presented(paper, "mcsp-moe")
    ]


def test_random_mixing_has_mcsps_exposure_in_every_cycle_but_no_blocks(paper):
    plan, labels, _ = paper
    for mixed, staged in zip(presented(paper, "moe-random-mixing"), presented(paper, "mcsp-moe"), strict=True):
        assert np.array_equal(np.bincount(labels[mixed].ravel()), np.bincount(labels[staged].ravel()))
        assert all(np.isin(block, mixed[:20]).any() for block in plan.blocks[0])


def test_full_data_shows_each_scan_equally_often_and_balanced_each_class(paper):
    times = np.bincount(np.concatenate(presented(paper, "moe-full-data")).ravel())
    assert len(times) == 59_140 and np.mean(times == 17) > 0.98
    by_class = np.bincount(paper[1][np.concatenate(presented(paper, "moe-balanced-sampler"))].ravel())
    assert by_class / by_class.sum() == pytest.approx(0.25, abs=0.003)


def test_shuffled_stages_are_whole_but_in_another_order(paper):
    starts = []
    for cycle, batches in enumerate(presented(paper, "moe-shuffled-stages")):
        (first,) = [at for at, stage in enumerate(paper[0].stages(cycle)) if np.isin(batches[:300], stage).all()]
        starts.append(first)
    assert len(set(starts)) > 1
