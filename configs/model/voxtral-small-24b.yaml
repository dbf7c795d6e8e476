id: mistralai/Voxtral-Small-24B-2507
