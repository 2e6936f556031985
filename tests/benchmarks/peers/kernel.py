"""`kernel.py C GAMMA TRAIN.csv TEST.csv` prints a label for each test row."""

import sys

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

cost, gamma, *paths = sys.argv[1:]
train, test = (np.loadtxt(path, str, delimiter=",", skiprows=1) for path in paths)
model = make_pipeline(MinMaxScaler((-1, 1)), SVC(C=float(cost), gamma=float(gamma)))
model.fit(train[:, 1:].astype(float), train[:, 0])
print("\n".join(model.predict(test[:, 1:].astype(float))))
