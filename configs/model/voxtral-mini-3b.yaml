id: mistralai/Voxtral-Mini-3B-2507
