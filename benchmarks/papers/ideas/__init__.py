"""Methods that the study tries and toxaudit does not ship. Importing this package makes them known to `train`."""

from toxaudit.training import methods

methods.__path__.extend(__path__)
