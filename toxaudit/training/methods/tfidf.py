"""Words and word pairs, TF-IDF and logistic regression."""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from toxaudit.errors import UserError
from toxaudit.scoring.kinds.tfidf import FEATURES, TfidfScorer
from toxaudit.text.cleaning import clean
from toxaudit.training.methods import Method
from toxaudit.training.task import Trained


class Tfidf(Method):
    uses = ("cleaning",)
    seeded = False
    revision = 1

    def fit(self) -> Trained:
        train, cleaning = self.task.train, self.task.settings.cleaning
        vectoriser = TfidfVectorizer(min_df=2 if len(train.texts) > 500 else 1, max_features=200_000, **FEATURES)
        try:
            features = vectoriser.fit_transform(clean(text, cleaning) for text in train.texts)
        except ValueError:
            raise UserError("The training comments share no words. Check --text-column.") from None
        model = LogisticRegression(C=4, max_iter=1000).fit(features, train.labels)
        scorer = TfidfScorer(cleaning, vectoriser, model.coef_[0], model.intercept_)
        return Trained(scorer, scorer.save, parameters=features.shape[1] + 1)


METHOD = Tfidf
