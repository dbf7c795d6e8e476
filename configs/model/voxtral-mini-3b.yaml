id: mistralai/Voxtral-Mini-3B-2507
revision: 3060fe34b35ba5d44202ce9ff3c097642914f8f3
