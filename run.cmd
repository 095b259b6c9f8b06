@echo off
rem The counterpart of ./run on Windows: .\run peer-sim demo
setlocal
set python=python
where py >nul 2>nul && set python=py -3
%python% -IS "%~dp0run.py" %*
