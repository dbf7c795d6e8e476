id: nvidia/parakeet-ctc-0.6b
revision: ad09ba1cc62743fbc9814de5d2016fca9096485a
