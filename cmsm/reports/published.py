"""The figures printed in Asaadi & Rudolph (2017). They are the paper's, never results of ours."""

from dataclasses import dataclass

CITATION = "Asaadi & Rudolph (2017), Gradual Learning of Matrix-Space Models of Language for Sentiment Analysis"


@dataclass(frozen=True)
class Published:
    """The paper calls the mean absolute error "ranking loss"."""

    mae: float | None = None
    pearson: float | None = None
    iterations: str = ""


# Its Table 2 prints 0.6375 for Yessenalina & Cardie. That is worse than a constant on -1..1, so it must be on the
# labels 0..4, which are twice as far apart.
OLOGREG_AS_PRINTED = 0.6375

# By data set, method and m.
RESULTS = {
    ("mpqa", "gradual", 3): Published(0.3126, iterations="21.1 + 56.5 = 77.6"),
    ("mpqa", "gradual", 50): Published(0.3125),
    ("mpqa", "random-init", 3): Published(0.3480, iterations="161.5"),
    ("mpqa", "ologreg", 3): Published(OLOGREG_AS_PRINTED / 2),
    ("scl-opp", "random-init", 200): Published(0.376, 0.441, "77"),
    ("scl-opp", "gradual", 1): Published(0.441, 0.487, "20.3"),
    ("scl-opp", "gradual", 2): Published(0.270, 0.728, "12.8"),
    ("scl-opp", "gradual", 3): Published(0.269, 0.731, "10.6"),
    ("scl-opp", "gradual", 10): Published(0.266, 0.736, "12.3"),
    ("scl-opp", "gradual", 20): Published(0.263, 0.741, "11.1"),
    ("scl-opp", "gradual", 50): Published(0.258, 0.748, "10.6"),
    ("scl-opp", "gradual", 100): Published(0.253, 0.754, "9.6"),
    ("scl-opp", "gradual", 200): Published(0.249, 0.759, "2.5 + 7.7 = 10.2"),
    ("scl-opp", "gradual", 300): Published(0.245, 0.763, "9.6"),
}

# Pearson's r of Kiritchenko & Mohammad's RBF-SVR on SCL-OPP, by phrase length.
SVR_PEARSON = {2: 0.802, 3: 0.753}

# Table 3, and the scores that the text gives for Figure 1. Those of ologreg are strengths, not levels.
PHRASE_SCORES = {
    "gradual": {
        "good": 0.73,
        "very good": 0.95,
        "not good": -0.43,
        "not very good": -0.29,
        "bad": -0.80,
        "very bad": -1.04,
        "not bad": 0.38,
        "not very bad": 0.32,
        "very very good": 1.23,
        "very very bad": -1.34,
        "not really good": -0.463,
        "really not good": -0.572,
    },
    "ologreg": {
        "good": 2.81,
        "very good": 3.53,
        "not good": -0.16,
        "not very good": 0.66,
        "bad": -1.67,
        "very bad": -2.01,
        "not bad": -0.54,
        "not very bad": -1.36,
    },
}
