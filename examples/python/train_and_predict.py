"""Train on a DataFrame, and score a table and a single row.

python train_and_predict.py CLICKS.csv MODEL_DIR
"""

import sys

import pandas as pd

import fitmill

clicks = pd.read_csv(sys.argv[1])
test = clicks.sample(frac=0.2, random_state=0)

estimator = fitmill.Estimator(sys.argv[2], label="click", model="fm")
estimator.train(clicks.drop(test.index))

print(f"AUC {estimator.evaluate(test)['auc']:.4f}")
print(test.assign(probability=estimator.predict(test)).head())
print(estimator.predict([test.iloc[0].to_dict()]))
