@echo off
rem The counterpart of ./run on Windows: .\run peer-sim demo
setlocal
set python="%~dp0.venv\Scripts\python.exe"
if exist %python% goto run
set python=python
python -c pass >nul 2>nul
if errorlevel 1 set python=py -3
:run
%python% -IS "%~dp0run.py" %*
