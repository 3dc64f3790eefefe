"""Ranks experts, learners and comparators by root mean squared error, as studies of load forecasting do.

    python study.py EXPERTS.csv TARGETS.csv ETA [more options of exactpred verify]

ETA is the rate of the learners that need one. About 1 over a typical squared error is a fair start.
"""

import json
import math
import subprocess
import sys

experts, targets, eta, *options = sys.argv[1:]
learners = [
    f"hedge(eta={eta})",
    f"eg(eta={eta})",
    f"fixed_share(eta={eta}, alpha=0.05)",
    "ml_poly(variant=opera, gradient=true)",
    "adahedge",
]
command = [sys.executable, "-m", "exactpred", "verify", experts, "--outcomes", targets, "--json"]
command += ["--loss", "squared", "--convex", "--switches", "5", *options]
command += [word for learner in learners for word in ("--learner", learner)]
report = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
if "error" in report:
    sys.exit(2)

rows = [(loss, name, "expert") for loss, name in zip(report["expert_losses"], report["experts"])]
rows.append((report["best_convex"]["loss"], "best combination", "in hindsight"))
rows.append((report["best_sequence"]["loss"], "best sequence", "in hindsight"))
for run in report["runs"]:
    verdicts = {check["verdict"] for check in run["checks"]} - {"not-applicable"}
    rows.append((run["loss"], run["learner"], ", ".join(sorted(verdicts)) or "no guarantee"))

print(f"{'RMSE':>12}")
for loss, name, kind in sorted(rows, key=lambda row: float(row[0]["upper"])):
    print(f"{math.sqrt(float(loss['upper']) / report['rounds']):12.6f}  {name:40}{kind}")
