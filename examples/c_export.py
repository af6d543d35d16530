"""Trains on a table, writes the model as a C header, compiles it and checks its answers.

python examples/c_export.py [FOLDER]    keeps pump.h, rows.h and main.c there
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import annc

MAIN = r"""
#include <stdio.h>
#include "pump.h"

static const struct { float temperature, vibration; const char *mode; } rows[] = {
#include "rows.h"
};

int main(void)
{
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        pump_input x[PUMP_INPUTS] = {rows[i].temperature, rows[i].vibration, 0};
        pump_output y[PUMP_OUTPUTS];
        x[2] = pump_code(2, rows[i].mode);
        pump_predict(x, y);
        printf("%.7f\n", (double)y[0]);
    }
    return 0;
}
"""

# Invented readings. A pump fails when it is hot and shakes, and sooner when it is boosted.
rng, rows = np.random.default_rng(0), 3000
heat, shake = rng.normal(60, 12, rows).round(1), rng.lognormal(0, 0.5, rows).round(2)
mode = rng.choice(["Idle", "Normal", "Boost"], rows)
wear = (heat - 60) / 4 + 4 * np.log(shake) + 3 * (mode == "Boost") + rng.logistic(size=rows)
readings = pd.DataFrame({"temperature": heat, "vibration": shake, "mode": mode})
readings.loc[::20, "temperature"] = np.nan

# One small network suits a microcontroller.
model = annc.MLPClassifier((24, 12), n_networks=1, embedding_size=2, random_state=0)
model.fit(readings, np.where(wear > 3, "failing", "sound"))
tested = pd.concat([readings[:30], pd.DataFrame([[140, 9, "Unheard of"]], columns=list(readings))])

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if __name__ == "__main__" and sys.argv[1:] else scratch).absolute()
    lines = [f'{{{a}, {b}, "{c}"}},\n'.replace("nan", "NAN") for a, b, c in tested.to_numpy()]
    (folder / "pump.h").write_text(annc.to_c(model, "pump"))
    (folder / "rows.h").write_text("".join(lines))
    (folder / "main.c").write_text(MAIN)
    subprocess.run(["cc", "-O2", "main.c", "-o", "main", "-lm"], cwd=folder, check=True)
    answers = np.array(subprocess.check_output([folder / "main"]).split(), float)

difference = abs(answers - model.predict_proba(tested)[:, 0]).max()
print(f"On {len(answers)} rows, C and Python differ by at most {difference:.0e}.")
