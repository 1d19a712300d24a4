"""Join the best models of several threads or chains."""

from collections.abc import Iterable

import numpy as np

from bmavs.kernels.best import BestModels, contents
from bmavs.records import Models


def merge_best(stores: Iterable[BestModels], capacity: int) -> Models:
    """The best distinct models, with their total visits as their shares."""
    parts = [contents(store) for store in stores]
    keys, scores, visits, sizes = (np.concatenate([part[i] for part in parts]) for i in range(4))
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    shares = np.bincount(same, visits, len(first)).astype(float)
    order = np.lexsort((keys[first], scores[first]))[::-1][:capacity]
    kept = first[order]

    width = sizes[kept].max(initial=0)
    members = np.concatenate([part[4][:, :width] for part in parts])[kept]
    padding = np.arange(width) >= sizes[kept, None]
    members = np.sort(np.where(padding, np.iinfo(np.int32).max, members), axis=1)
    members[padding] = -1
    return Models(members, scores[kept], shares[order])
