"""A ReFrame test of a node's memory: reframe -c reframe_memsat.py -S baseline=/etc/memsat/good -r"""

import json
import shlex
from pathlib import Path

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import run_after, run_before, sanity_function, variable


def literal(text: str) -> str:
    """ReFrame takes an assertion's message for a format string."""
    return text.replace("{", "{{").replace("}", "}}")


@rfm.simple_test
class MemsatHealth(rfm.RunOnlyRegressionTest):
    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    exclusive_access = True
    executable = "memsat"
    baseline = variable(str, value="")

    @run_after("init")
    def choose_options(self) -> None:
        baseline = ["--baseline", shlex.quote(self.baseline)] if self.baseline else []
        self.executable_opts = ["health", "--json", *baseline]

    @run_before("run")
    def allow_all_cores(self) -> None:
        if self.job.launcher.registered_name.startswith("srun"):
            self.job.launcher.options = ["--cpu-bind=none"]

    @sanity_function
    def has_no_fault(self) -> object:
        out, err = (Path(self.stagedir, sn.evaluate(name)).read_text() for name in (self.stdout, self.stderr))
        if "error: " in err or not out:
            return sn.assert_true(False, literal(err))
        result = json.loads(out)
        self.skip_if(result["healthy"] is None, f"not tested: {result['not_tested']}")
        self.perf_variables = {
            it["domain"]: sn.make_performance_function(sn.defer(it["read_gbs"]), "GB/s") for it in result["domains"]
        }
        faults = "; ".join(finding["text"] for finding in result["findings"])
        return sn.assert_true(result["healthy"], literal(faults))
