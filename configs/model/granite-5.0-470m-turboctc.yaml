# The English-only weights that the leaderboard ran. IBM replaced them in place on 21 October 2026.
id: ibm-granite/granite-speech-5.0-470m-turboctc
revision: 18ca3c1de6cd092b5a30c39fb0f04550b38ed1a0
