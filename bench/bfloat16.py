"""Training wide networks in bfloat16, beside annc's float32 and PyTorch's autocast."""

from dataclasses import replace

from .training import nanoseconds_a_row
from .workloads import Workload

WORKLOADS = (
    Workload((256, 256, 256, 10), 128, rows=10_240),
    Workload((300, 400, 300, 7), 64, rows=10_240),
    Workload((784, 512, 512, 10), 256, rows=5120),
    Workload((1024, 1024, 1024, 10), 256, rows=2048),
    Workload((500, 2000, 500, 20), 512, rows=2048),
)


def run(options):
    workloads = [replace(WORKLOADS[0], rows=128)] if options.quick else WORKLOADS
    yield "Training in bfloat16: nanoseconds a row", [_row(each, options) for each in workloads]


def _row(workload, options):
    halved, ours = replace(workload, precision="bfloat16"), options.contenders["annc"]
    entries = {"float32": (ours, workload), "bfloat16": (ours, halved)}
    if "PyTorch" in options.contenders:
        entries["PyTorch, autocast"] = options.contenders["PyTorch"], halved
    times = nanoseconds_a_row(entries, options.quick)
    leads = {f"over {k}": times[k] / times["bfloat16"] for k in times if k != "bfloat16"}
    return {"network": workload.name, "batch": workload.batch_size} | times | leads
